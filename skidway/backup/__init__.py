"""Back a store up, restore it, and check either, with no server involved."""
