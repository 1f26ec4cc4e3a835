import asyncio
from contextlib import closing
from datetime import date

import pytest

from clinical_agent.models.spending import CapReachedError, Spending
from tests.clinical_agent.models.site import scripted
from tests.model_server import Http

pytestmark = pytest.mark.anyio
EVER = date(2000, 1, 1)


async def test_caps_hold_across_writers_that_share_only_the_database(site_engine):
    with closing(Spending(site_engine, 0.5, 0.8)) as one, closing(Spending(site_engine, 0.5, 0.8)) as two:
        for payer, granted, cap in (("a", 5, "key_daily_cost"), ("b", 3, "site_daily_cost")):
            tries = [each.reserve(payer, 0.1) for _ in range(6) for each in (one, two)]
            outcomes = await asyncio.gather(*tries, return_exceptions=True)
            assert [str(each) for each in outcomes if isinstance(each, CapReachedError)] == [cap] * (
                12 - granted
            )
        assert sum(one.by_day(EVER).values()) == pytest.approx(0.8)


async def test_settling_frees_what_was_not_spent(site_engine):
    with closing(Spending(site_engine, 1, None)) as spending:
        reservation = await spending.reserve("a", 0.9)
        spending.settle(reservation, 0.25)
        await spending.reserve("a", 0.75)
        assert sum(spending.by_day(reservation.day).values()) == 1
        assert spending.by_day(date.max) == {}


async def test_a_key_at_its_cap_gets_the_protocol_and_others_keep_the_model(tmp_path):
    async with scripted(tmp_path, Http(503), model_output_price=100, key_daily_cost_usd=0.11) as site:
        answers = [await site.ask(caller=name) for name in ("a", "b", "a")]
        assert [answer.decided_by for answer in answers] == ["react", "react", "protocol"]
        assert site.switches == [("protocol", "budget", "key_daily_cost")]
        assert sum(site.app.spending.by_day(EVER).values()) == pytest.approx(8 * 0.002)


async def test_an_unusable_spending_table_stops_the_model_and_not_the_run(tmp_path):
    async with scripted(tmp_path, model_output_price=1) as site:
        with site.app.site_engine.begin() as connection:
            connection.exec_driver_sql("DROP TABLE spending")
        assert (await site.ask()).decided_by == "protocol"
        assert not site.server.requests


async def test_without_a_price_the_table_is_not_used(tmp_path):
    async with scripted(tmp_path) as site:
        with site.app.site_engine.begin() as connection:
            connection.exec_driver_sql("DROP TABLE spending")
        assert (await site.ask()).decided_by == "react"
