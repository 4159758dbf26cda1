# Is it the questions that help, or just a second task?
base: multi30k-mmt-vqa
arms:
  mmt-vqa: {}
  wrong-questions: {questions.corrupt: questions}
  wrong-answers: {questions.corrupt: answers}
  source-as-question: {questions.corrupt: source}
  no-questions: {objective.vqa: 0, objective.ctr: 0}
