"""Question and answer pairs: asking a language model, checking and filtering what it says."""
