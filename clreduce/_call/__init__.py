"""One call: its checked arguments as a request, its inputs, and its run on arrays in memory."""
