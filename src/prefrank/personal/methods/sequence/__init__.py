"""What a user takes next: a choice model over signals from the order of events."""
