"""What users' Python says: a module with its scopes, a codebase with its imports, and an editor."""
