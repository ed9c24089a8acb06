"""The door for values: whatever holds them becomes an array, or is refused."""
