"""Settings of the research pipeline."""

from pydantic import Field


class ResearchSettings:
    """Research"""

    research_retriever: str = Field(
        "", description="The retriever for undated questions; `search` if unset."
    )
    research_pages: int = Field(14, ge=1, le=100, description="Pages read in one round.")
    research_pages_per_site: int = Field(3, ge=1, description="Of those, from one site.")
    research_page_chars: int = Field(200_000, ge=1000, description="Text kept of one page.")
    research_passages: int = Field(15, ge=1, le=200, description="Passages in a dossier.")
    research_passage_chars: int = Field(500, ge=100, description="The length of one passage.")
    research_floor: float = Field(
        0.4, ge=0, le=1, description="A passage must score this share of the best one's score."
    )
    research_half_life_days: float = Field(
        30, gt=0, description="The age at the cutoff, or now, that halves a new page's boost."
    )
    research_rounds: int = Field(0, ge=0, le=3, description="Follow-up rounds, by default.")
    research_reviewer_model: str = Field("", description="The reviewer; else the usual model.")
    research_reader_model: str = Field("", description="A model that reads whole pages for clues.")
    research_seconds: float = Field(180, gt=0, description="Time for one question.")
    research_calls: int = Field(80, ge=1, description="Searches, reads and model calls for one.")
    research_dollars: float = Field(1, ge=0, description="Spend on one question.")
