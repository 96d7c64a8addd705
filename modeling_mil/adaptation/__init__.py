"""`mil adapt`: a correction to a frozen model, learned from reports and decisions, and its report card."""
