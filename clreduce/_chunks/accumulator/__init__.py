"""What an Accumulator is made of: its settings, its stored format, and its way for frames."""
