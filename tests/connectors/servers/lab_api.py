"""A FastAPI service that keeps samples, behind a key."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import Depends, FastAPI, Form, Header, HTTPException, Query, UploadFile
from pydantic import BaseModel, Field

KEY = "lab-key-0123456789"


class Site(BaseModel):
    name: str
    depth: float = Field(0, description="In metres.")


class Sample(BaseModel):
    note: str
    grams: int = 1
    site: Site | None = None


def make():
    def keyed(x_api_key: Annotated[str, Header()]):
        if x_api_key != KEY:
            raise HTTPException(401, f"{x_api_key} is no key")

    app, samples = FastAPI(dependencies=[Depends(keyed)]), {}

    @app.get("/samples/")
    def list_samples(
        tag: Annotated[list[str] | None, Query()] = None,
        order: Literal["new", "old"] = "new",
        as_of: datetime | None = None,
    ):
        return {"names": sorted(samples), "tags": tag, "order": order, "as_of": as_of}

    @app.get("/samples/{name}")
    def read_sample(name: str):
        """Show one sample."""
        if name not in samples:
            raise HTTPException(404, "no such sample")
        return samples[name]

    @app.post("/samples/{name}", status_code=201)
    def store_sample(name: str, sample: Sample):
        samples[name] = {"id": len(samples) + 1, **sample.model_dump()}
        return samples[name]

    @app.delete("/samples/{name}", status_code=204)
    def delete_sample(name: str):
        del samples[name]

    @app.post("/labels")
    def print_label(text: Annotated[str, Form()]):
        return {"printed": text}

    @app.post("/scans")
    def upload_scan(file: UploadFile):
        return {}

    return app
