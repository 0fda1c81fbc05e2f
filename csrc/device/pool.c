/* A context keeps its idle streams, latest use first, so that a warm call creates nothing. */
#include "device/backend.h"

/* A stream that has staged large tiles holds 96 MiB on each side. */
enum { MOST_IDLE_STREAMS = 8 };

dev_stream *dev_take_idle(dev_context *context, bool timed) {
    pthread_mutex_lock(&context->pool_lock);
    dev_stream **link = &context->idle_streams;
    while (*link && (*link)->timed != timed) link = &(*link)->next_idle;
    dev_stream *stream = *link;
    if (stream) *link = stream->next_idle;
    pthread_mutex_unlock(&context->pool_lock);
    return stream;
}

dev_stream *dev_make_idle(dev_stream *stream) {
    dev_context *context = stream->context;
    pthread_mutex_lock(&context->pool_lock);
    dev_stream **link = &context->idle_streams;
    stream->next_idle = *link;
    *link = stream;
    for (int kept = 0; *link && kept < MOST_IDLE_STREAMS; kept++) link = &(*link)->next_idle;
    dev_stream *surplus = *link;
    *link = NULL;
    pthread_mutex_unlock(&context->pool_lock);
    return surplus;
}
