"""The FRED series that people ask for by name. Without a key FRED has no search and no titles."""

from typing import NamedTuple

from toolrooms.engine.words import terms, words

_INDEX = "Index"  # The base year changes between vintages, so none is given.
_COUNTRY = "US U.S. USA United States American"


class Common(NamedTuple):
    title: str
    units: str
    names: str = ""
    """With commas between them. None may be the id of another series, as M2 and PCE are."""


COMMON = {
    "UNRATE": Common("Unemployment Rate", "Percent", "unemployment"),
    "PAYEMS": Common(
        "All Employees, Total Nonfarm",
        "Thousands of Persons",
        "payrolls, nonfarm payrolls, non-farm payrolls, jobs",
    ),
    "ICSA": Common("Initial Claims", "Number", "jobless claims, initial jobless claims"),
    "CIVPART": Common("Labor Force Participation Rate", "Percent", "labor force participation"),
    "JTSJOL": Common("Job Openings: Total Nonfarm", "Thousands", "job openings"),
    "CES0500000003": Common(
        "Average Hourly Earnings of All Employees, Total Private",
        "Dollars per Hour",
        "average hourly earnings, wages",
    ),
    "CPIAUCSL": Common(
        "Consumer Price Index: All Items, seasonally adjusted",
        _INDEX,
        "cpi, inflation, consumer prices, consumer price index",
    ),
    "CPIAUCNS": Common("Consumer Price Index: All Items, not seasonally adjusted", _INDEX),
    "CPILFESL": Common(
        "Consumer Price Index: All Items Less Food and Energy", _INDEX, "core cpi, core inflation"
    ),
    "PCEPI": Common("Personal Consumption Expenditures Price Index", _INDEX, "pce inflation"),
    "PCEPILFE": Common("PCE Price Index Excluding Food and Energy", _INDEX, "core pce"),
    "GDP": Common("Gross Domestic Product", "Billions of Dollars, Annual Rate", "nominal gdp"),
    "GDPC1": Common(
        "Real Gross Domestic Product", "Billions of Chained Dollars, Annual Rate", "real gdp"
    ),
    "INDPRO": Common("Industrial Production: Total Index", _INDEX, "industrial production"),
    "RSAFS": Common(
        "Advance Retail Sales: Retail Trade and Food Services",
        "Millions of Dollars",
        "retail sales, advance retail sales",
    ),
    "HOUST": Common("Housing Starts", "Thousands of Units, Annual Rate"),
    "UMCSENT": Common("University of Michigan: Consumer Sentiment", _INDEX, "consumer sentiment"),
    "FEDFUNDS": Common(
        "Federal Funds Effective Rate", "Percent", "fed funds, fed funds rate, federal funds rate"
    ),
    "DGS2": Common("2-Year Treasury Yield", "Percent", "2 year treasury, 2 year yield"),
    "DGS10": Common("10-Year Treasury Yield", "Percent", "10 year treasury, 10 year yield"),
    "T10Y2Y": Common("10-Year Minus 2-Year Treasury Yield", "Percent", "yield curve"),
    "MORTGAGE30US": Common("30-Year Fixed Rate Mortgage Average", "Percent", "mortgage rate"),
    "M2SL": Common("M2", "Billions of Dollars", "money supply"),
    "DCOILWTICO": Common("Crude Oil: West Texas Intermediate", "Dollars per Barrel", "oil price"),
    "VIXCLS": Common("CBOE Volatility Index", _INDEX, "vix"),
}


def common_id(query: str) -> str | None:
    """Only a whole name counts: `unemployment in Spain` is not the US rate."""
    wanted = _key(query)
    for series_id, series in COMMON.items():
        names = series.names.split(",") + ([series.title] if " " in series.title else [])
        if wanted and wanted in map(_key, names):
            return series_id
    return None


def _key(name: str) -> set[str]:
    return terms(" ".join(words(name))) - terms(_COUNTRY)
