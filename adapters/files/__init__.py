"""Reads the files that users hand in: notes, tables, chats and other products' exports."""
