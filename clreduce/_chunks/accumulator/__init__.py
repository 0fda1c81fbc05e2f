"""What an Accumulator is made of: its settings, what it holds, and its stored format."""
