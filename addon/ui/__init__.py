"""What the animator sees and presses: panels, operators and the overlay."""
