"""From a changed tree back to text, with the smallest edit."""
