"""From the roles of a question's names to the slots of a design."""
