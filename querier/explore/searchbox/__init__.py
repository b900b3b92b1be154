"""What people type into a search box, and the SQL that it stands for."""
