"""Builds the object graph from the settings. Each part is made when first used."""

from contextlib import AsyncExitStack, ExitStack
from datetime import timedelta
from functools import cached_property, partial
from importlib.metadata import version
from typing import TYPE_CHECKING, Self

from sqlalchemy import Engine

from audit.log import AuditLog, is_empty
from audit.reading import AuditReader
from clinical_agent import database
from clinical_agent.agent.background import Vocabulary
from clinical_agent.agent.planner import PlannerFactory
from clinical_agent.api_keys import ApiKeys
from clinical_agent.errors import SetupError
from clinical_agent.planners.protocol import PROTOCOL
from clinical_agent.presence import Presence, this_process
from clinical_agent.privacy.masker import Masker
from clinical_agent.privacy.sealing import Keyring
from clinical_agent.privacy.site import load_site_masking
from clinical_agent.run import Runner
from clinical_agent.service import Service
from clinical_agent.settings import Settings
from guidelines.documents.index import PassageIndex
from guidelines.names import DrugNames, bundled_names
from guidelines.rulebook import Rulebook
from tools.guideline_search import GuidelineSearch
from tools.records.codes import CodeMap, load_code_map
from tools.records.record import RecordSource
from tools.records.store import ImportedRecords
from tools.values import Policy

if TYPE_CHECKING:
    from clinical_agent.hooks.services import CdsServices
    from clinical_agent.hooks.tokens import EhrTokens
    from clinical_agent.models.spending import Spending
    from clinical_agent.planners.strategies import ModelStrategies
    from clinical_agent.review.disclosures import Disclosures
    from clinical_agent.review.reruns import Reruns
    from clinical_agent.review.reviews import Reviews
    from clinical_agent.review.traces import Traces
    from clinical_agent.signin.oidc import Provider
    from clinical_agent.signin.sessions import Sessions


class App:
    """Use it in a `with` block, or in an `async with` block wherever questions are asked."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._closing = ExitStack()
        self._clients = AsyncExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        with self:
            await self._clients.aclose()

    def prepare(self) -> None:
        """Build and validate all that a server needs, so that a fault shows at start-up."""
        self.rulebook.all()
        _ = self.cds_services, self.ehr_tokens
        for engine in (self.audit_engine, self.site_engine):
            database.limit_lock_waits(engine)
        self._closing.enter_context(self.presence.held(this_process()))
        _ = self.service, self.api_keys, self.traces, self.identity_provider

    @cached_property
    def audit_engine(self) -> Engine:
        return self._open(self.settings.audit_database, "audit")

    @cached_property
    def site_engine(self) -> Engine:
        return self._open(self.settings.site_database, "site")

    @cached_property
    def keyring(self) -> Keyring:
        return Keyring(self.settings.key_folder, create=is_empty(self.audit_engine))

    @cached_property
    def log(self) -> AuditLog:
        settings = self.settings
        log = AuditLog(
            self.audit_engine,
            settings.key_folder,
            settings.checkpoint_folder,
            key_check=self.keyring.fingerprint,
        )
        self._closing.callback(log.close)
        return log

    @cached_property
    def presence(self) -> Presence:
        return Presence(self.settings.home / "servers")

    @cached_property
    def reader(self) -> AuditReader:
        return AuditReader(self.audit_engine)

    @cached_property
    def api_keys(self) -> ApiKeys:
        return ApiKeys(self.site_engine, self.log)

    @cached_property
    def sessions(self) -> "Sessions":
        from clinical_agent.signin.sessions import Sessions

        return Sessions(self.site_engine, self.log, timedelta(minutes=self.settings.session_minutes))

    @cached_property
    def identity_provider(self) -> "Provider | None":
        if not self.settings.oidc_issuer:
            return None
        from clinical_agent.signin.oidc import Provider

        provider = Provider(self.settings)
        self._clients.push_async_callback(provider.aclose)
        return provider

    @cached_property
    def rulebook(self) -> Rulebook:
        return Rulebook(self.settings.rules_dir)

    @cached_property
    def passages(self) -> PassageIndex:
        return PassageIndex(self.site_engine, self._rule_names)

    @cached_property
    def names(self) -> DrugNames:
        return self._rule_names.with_drugs(self.passages.drug_names())

    @cached_property
    def masker(self) -> Masker:
        file = self.settings.masking_file
        return Masker(self.names.words, load_site_masking(file) if file else None)

    @cached_property
    def code_map(self) -> CodeMap:
        return load_code_map(self.settings.code_map)

    @cached_property
    def records(self) -> RecordSource:
        settings = self.settings
        if not settings.fhir_url:
            return ImportedRecords(self.site_engine)
        from tools.records.fhir_server import FhirServer, SmartCredentials

        smart = None
        if settings.fhir_client_id:
            if not (settings.fhir_key_file and settings.fhir_key_id):
                raise SetupError(
                    "CLINICAL_AGENT_FHIR_CLIENT_ID needs CLINICAL_AGENT_FHIR_KEY_FILE and _FHIR_KEY_ID."
                )
            smart = SmartCredentials(settings.fhir_client_id, settings.fhir_key_file, settings.fhir_key_id)
        token = settings.fhir_token.get_secret_value() if settings.fhir_token else None
        server = FhirServer(settings.fhir_url, self.code_map, token=token, smart=smart)
        self._clients.push_async_callback(server.aclose)
        return server

    @cached_property
    def strategies(self) -> dict[str, PlannerFactory]:
        with_model = self.model_strategies.by_name if self.model_strategies else {}
        return {**with_model, "protocol": lambda _: PROTOCOL}

    def continuing(self, thought: str) -> PlannerFactory | None:
        """For a reviewer's fork: `react`, starting from this thought. None without a model."""
        return partial(self.model_strategies.react, first_thought=thought) if self.model_strategies else None

    @cached_property
    def model_strategies(self) -> "ModelStrategies | None":
        if not self.settings.model_url:
            return None
        from clinical_agent.models.configure import build_model, open_client
        from clinical_agent.planners.strategies import ModelStrategies

        client = open_client(self.settings)
        self._clients.push_async_callback(client.aclose)
        model = build_model(self.settings, client, lambda: self.spending)
        return ModelStrategies(model, self.settings.samples)

    @cached_property
    def spending(self) -> "Spending":
        from clinical_agent.models.spending import Spending

        settings = self.settings
        spending = Spending(self.site_engine, settings.key_daily_cost_usd, settings.site_daily_cost_usd)
        self._closing.callback(spending.close)
        return spending

    @cached_property
    def service(self) -> Service:
        settings = self.settings
        runner = Runner(
            Vocabulary(self.names, self.rulebook),
            self.masker,
            self.keyring,
            {
                "product": version("clinical-agent"),
                "rules": self.rulebook.version,
                "prompt": self.model_strategies.prompt_version if self.model_strategies else None,
                "model": settings.model if self.model_strategies else None,
            },
            settings.max_steps,
            settings.timeout_s,
            settings.review_sample,
        )
        search = GuidelineSearch(self.rulebook, self.names, self.passages)
        policy = Policy(**settings.model_dump(include=set(Policy.model_fields)))
        return Service(runner, self.log, self.records, search, policy, self.strategies, settings.max_runs)

    @cached_property
    def traces(self) -> "Traces":
        from clinical_agent.review.traces import Traces

        shows_thoughts = self.settings.show_thoughts == "everyone"
        return Traces(
            self.reader,
            self.log,
            self.keyring,
            self.masker,
            self.settings.timeout_s,
            shows_thoughts,
            self.presence,
        )

    @cached_property
    def reviews(self) -> "Reviews":
        from clinical_agent.review.reviews import Reviews

        return Reviews(self.traces)

    @cached_property
    def reruns(self) -> "Reruns":
        from clinical_agent.review.reruns import Reruns

        return Reruns(self.traces, self.service, self.continuing)

    @cached_property
    def disclosures(self) -> "Disclosures":
        from clinical_agent.review.disclosures import Disclosures

        return Disclosures(self.service, self.audit_engine)

    @cached_property
    def cds_services(self) -> "CdsServices":
        from clinical_agent.hooks.charts import Charts
        from clinical_agent.hooks.services import CdsServices
        from tools.records import fhir_server, schema

        is_live = bool(self.settings.fhir_url)
        charts = Charts(self.records, fhir_server.SOURCE if is_live else schema.SOURCE, is_live)
        return CdsServices(self.service, self.reviews, charts, self.code_map)

    @cached_property
    def ehr_tokens(self) -> "EhrTokens":
        from clinical_agent.hooks.tokens import EhrTokens

        return EhrTokens(self.settings.cds_issuers, self.site_engine)

    @cached_property
    def _rule_names(self) -> DrugNames:
        site_rules = self.rulebook.site_rules
        return bundled_names().with_drugs({drug: rule.names for drug, rule in site_rules.items()})

    def _open(self, url: str, schema: database.Schema) -> Engine:
        self.settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        engine = database.connect(url)
        self._closing.callback(engine.dispose)
        database.migrate(engine, schema)
        return engine
