-- Everything that the server keeps is a small document under a key. `kind` is a store::Kind.
CREATE TABLE records (
    kind     TEXT    NOT NULL,
    key      TEXT    NOT NULL,
    -- Rises with every write, so that a writer can tell whether it saw the latest value.
    revision INTEGER NOT NULL,
    value    BLOB    NOT NULL,
    PRIMARY KEY (kind, key)
) STRICT;
