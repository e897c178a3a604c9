//! From bytes to a tree of values that remember where they stand.

mod error;
mod fields;
mod mention;
mod scalar;
mod secrets;
mod setting;
mod source;
mod tree;
mod yaml;

pub use error::{Error, Errors, Result, suggest};
pub use fields::Fields;
pub(crate) use mention::is_key;
pub use mention::mention;
pub use scalar::{parse_seeds, parse_time};
pub use setting::Setting;
pub use source::{Source, Span};
pub use tree::{Node, Value, quoted};
