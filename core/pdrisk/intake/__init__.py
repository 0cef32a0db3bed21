"""All that guesses: it proposes what a file means, finds leaks and odd values, and asks."""
