"""The cheapest model that is good enough: python evaluation.py SERVER_URL QUESTIONS.json."""

import asyncio
import json
import sys
from pathlib import Path

import httpx

from toptwo import PairedRace
from toptwo.envs import Result, ScoreFunction
from toptwo.goals import Cheapest

DOLLARS_A_TOKEN = {"small": 1e-7, "medium": 1e-6, "large": 2e-5}
USUAL_TOKENS = 400


async def evaluate(url, questions, checkpoint, timeout=60):
    """Race the models on pairs of a question and its right answer."""
    async with httpx.AsyncClient(base_url=url, timeout=None) as client:

        async def grade(model, number):
            question, answer = questions[number]
            request = {"model": model, "messages": [{"role": "user", "content": question}]}
            reply = await client.post("/v1/chat/completions", json=request)
            body = reply.raise_for_status().json()  # so a rate limit raises, and is tried again
            is_right = body["choices"][0]["message"]["content"].strip() == answer
            return Result(is_right, cost=body["usage"]["total_tokens"] * DOLLARS_A_TOKEN[model])

        race = PairedRace(
            goal=Cheapest(within=0.1),
            epsilon=0.03,
            prices={model: USUAL_TOKENS * rate for model, rate in DOLLARS_A_TOKEN.items()},
            budget=5,
            random_state=0,
        )
        env = ScoreFunction(grade, arms=list(DOLLARS_A_TOKEN), items=len(questions))
        return await race.fit_stream_async(
            env, n_jobs=16, retries=6, timeout=timeout, checkpoint=checkpoint
        )


if __name__ == "__main__":
    pairs = json.loads(Path(sys.argv[2]).read_text(encoding="utf-8"))
    print(asyncio.run(evaluate(sys.argv[1], pairs, "race.toptwo")).report())
