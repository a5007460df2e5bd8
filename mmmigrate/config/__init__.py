"""How one config, or a `_base_` family, goes through read, rules, write and check."""
