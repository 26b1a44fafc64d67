"""The first step: runs each dataset's notebook in a fresh kernel, and stores what it found."""
