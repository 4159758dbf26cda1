"""What each stage reads and how it is made. Heavy libraries load only when a stage is made."""
