"""Results for people to read: tables in the terminal, a web page, and files for a paper."""
