sees_picture: false
types: [Noun, Character, Color, Number]
instructions: >-
  Write one question about the caption, and answer it with words from the caption. Ask about a thing (Noun),
  a person (Character), a colour (Color) or a count (Number).
  Reply with one JSON object that has the keys "type", "question" and "answer".
  Keep the answer to a few words, and keep it out of the question.
examples:  # caption, type, question, answer
  - ["A woman in a green coat waits at a bus stop.", Color, "What color is the woman's coat?", Green]
  - ["Three ducks swim across a pond.", Number, "How many ducks swim across the pond?", Three]
  - ["A boy is feeding a goat on a farm.", Character, "Who is feeding the goat on the farm?", A boy]
  - ["an orange kite in the sky", Color, "What color is the kite in the sky?", Orange]
  - ["A ladder leans against a brick wall.", Noun, "What leans against the brick wall?", A ladder]
