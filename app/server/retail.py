"""The retail graph that `langgraph dev` serves, on the shop that the command line uses."""

from hindgate.app.agents import open_shop
from hindgate.domains import retail
from hindgate.wiring.settings import Settings

_settings = Settings.load()
_shop = open_shop(_settings)
if _shop.is_empty():
    _shop.load(retail.sample.rows())

graph = retail.build(_shop, _settings.policy, checkpointer=False)
