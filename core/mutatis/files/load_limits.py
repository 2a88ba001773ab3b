"""The former place of `require_listed`."""

from mutatis.extension.load_limits import require_listed as require_listed
