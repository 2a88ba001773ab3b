"""Public names that lie in lower layers. A lazy package can offer only what its modules hold."""

from mutatis.errors import unknown as unknown
from mutatis.genome.attachments import handle_of as handle_of
from mutatis.genome.batch import Batch as Batch
from mutatis.genome.batch import Candidates as Candidates
from mutatis.genome.blueprint import Blueprint as Blueprint
from mutatis.genome.blueprint import Screen as Screen
from mutatis.genome.context import Context as Context
from mutatis.genome.draft import Draft as Draft
from mutatis.genome.edits import Edits as Edits
from mutatis.genome.integrity import row_violations as row_violations
from mutatis.genome.legality import require_legal as require_legal
from mutatis.genome.limits import Limits as Limits
from mutatis.genome.matching import ABSENT as ABSENT
from mutatis.genome.matching import UNLIKE as UNLIKE
from mutatis.genome.matching import match_rows as match_rows
from mutatis.genome.plain import Rows as Rows
from mutatis.genome.population import as_population as as_population
from mutatis.genome.schema import Column as Column
from mutatis.genome.schema import Schema as Schema
from mutatis.genome.sizes import genome_sizes as genome_sizes
from mutatis.genome.table import Table as Table
from mutatis.genome.values import with_values as with_values
from mutatis.hookspecs import hookimpl as hookimpl
from mutatis.storage import atomic_write as atomic_write
from mutatis.storage import blaming as blaming
from mutatis.storage import read_arrays as read_arrays
