"""The types of question. Each owns its forecast's argument, its check and its scorer."""

from toolrooms.world.runs.question_types.binary import BinaryType
from toolrooms.world.runs.question_types.choice import ChoiceType
from toolrooms.world.runs.question_types.number import NumberType
from toolrooms.world.runs.question_types.question_type import QuestionType
from toolrooms.world.runs.question_types.text import TextType

TYPES: dict[str, QuestionType] = {
    one.name: one for one in (BinaryType(), ChoiceType(), NumberType(), TextType())
}
