"""Install, start and stop the services that hindgate uses when nothing else is configured."""

from hindgate.adapters.embedded.daemon import Endpoint
from hindgate.adapters.embedded.services import Services, ServiceStatus

__all__ = ["Endpoint", "ServiceStatus", "Services"]
