"""The command, which wires the roles into a process."""
