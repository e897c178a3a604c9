//! ClickHouse's errors.

use std::fmt;

pub type Outcome<T = ()> = Result<T, Exception>;

macro_rules! codes {
    ($($variant:ident = $number:literal $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Code {
            $($variant = $number,)*
        }

        impl Code {
            fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

codes! {
    NotFoundColumn = 10 "NOT_FOUND_COLUMN_IN_BLOCK",
    DuplicateColumn = 15 "DUPLICATE_COLUMN",
    NoSuchColumn = 16 "NO_SUCH_COLUMN_IN_TABLE",
    BadArguments = 36 "BAD_ARGUMENTS",
    UnknownIdentifier = 47 "UNKNOWN_IDENTIFIER",
    NotImplemented = 48 "NOT_IMPLEMENTED",
    StorageRequiresParameter = 55 "STORAGE_REQUIRES_PARAMETER",
    TableAlreadyExists = 57 "TABLE_ALREADY_EXISTS",
    UnknownTable = 60 "UNKNOWN_TABLE",
    IncorrectQuery = 80 "INCORRECT_QUERY",
    UnknownDatabase = 81 "UNKNOWN_DATABASE",
    DatabaseAlreadyExists = 82 "DATABASE_ALREADY_EXISTS",
    UnknownSetting = 115 "UNKNOWN_SETTING",
    IncompatibleColumns = 122 "INCOMPATIBLE_COLUMNS",
    NoElementsInConfig = 139 "NO_ELEMENTS_IN_CONFIG",
    TimeoutExceeded = 159 "TIMEOUT_EXCEEDED",
    NetworkError = 210 "NETWORK_ERROR",
    NoZookeeper = 225 "NO_ZOOKEEPER",
    TableIsReadOnly = 242 "TABLE_IS_READ_ONLY",
    ReplicaAlreadyExists = 253 "REPLICA_ALREADY_EXISTS",
    AllConnectionTriesFailed = 279 "ALL_CONNECTION_TRIES_FAILED",
    TableWasNotDropped = 305 "TABLE_WAS_NOT_DROPPED",
    TooDeepRecursion = 306 "TOO_DEEP_RECURSION",
    UnknownDatabaseEngine = 336 "UNKNOWN_DATABASE_ENGINE",
    InconsistentClusterDefinition = 371 "INCONSISTENT_CLUSTER_DEFINITION",
    AuthenticationFailed = 516 "AUTHENTICATION_FAILED",
    AlterOfColumnIsForbidden = 524 "ALTER_OF_COLUMN_IS_FORBIDDEN",
    HaveDependentObjects = 630 "HAVE_DEPENDENT_OBJECTS",
    AsyncLoadFailed = 695 "ASYNC_LOAD_FAILED",
    AsyncLoadCanceled = 696 "ASYNC_LOAD_CANCELED",
    ClusterDoesntExist = 701 "CLUSTER_DOESNT_EXIST",
    AsyncLoadWaitFailed = 722 "ASYNC_LOAD_WAIT_FAILED",
    KeeperException = 999 "KEEPER_EXCEPTION",
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exception {
    pub code: Code,
    text: String,
}

impl Code {
    pub fn with(self, text: impl Into<String>) -> Exception {
        Exception { code: self, text: text.into() }
    }
}

impl fmt::Display for Exception {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Code: {}. {}. ({})", self.code as u16, self.text.trim_end_matches('.'), self.code.name())
    }
}
