//! The limits on a program, set well above what real applications bring. Input past one is refused at once.

use crate::{Error, Result};

pub struct Limit {
    pub most: u64,
    what: &'static str,
}

impl Limit {
    pub fn check(&self, amount: impl TryInto<u64>) -> Result<()> {
        match amount.try_into() {
            Ok(amount) if amount <= self.most => Ok(()),
            _ => Err(Error::Limit(format!("it has more than {} {}", self.most, self.what))),
        }
    }
}

pub const MODULE_BYTES: Limit = Limit { most: 256 << 20, what: "bytes of SPIR-V in one module" };
pub const BITCODE_BYTES: Limit = Limit { most: 128 << 20, what: "bytes of clang's bitcode in one unit" };
pub const INTEGER_BITS: Limit = Limit { most: 1024, what: "bits in one integer" };
pub const NESTING: Limit = Limit { most: 512, what: "nested types and constants" };
pub const CALL_DEPTH: Limit = Limit { most: 10_000, what: "nested calls" };
pub const LOOP_NESTING: Limit = Limit { most: 32, what: "nested loops" };
pub const VALUE_SCALARS: Limit = Limit { most: 1 << 16, what: "scalars in one value" };
pub const FUNCTION_VALUES: Limit = Limit { most: 3_000_000, what: "operations in one function, after inlining" };
pub const PROGRAM_VALUES: Limit = Limit { most: 20_000_000, what: "operations in all, after inlining" };
pub const TYPE_BYTES: Limit = Limit { most: 1 << 40, what: "bytes in one type" };
pub const DATA_BYTES: Limit = Limit { most: 256 << 20, what: "bytes of program-scope variables and constants" };
pub const PRIVATE_BYTES: Limit = Limit { most: 512 << 10, what: "bytes of private memory in one kernel" };
pub const LOCAL_BYTES: Limit = Limit { most: 1 << 30, what: "bytes of local memory in one kernel" };
pub const PAYLOAD_BYTES: Limit = Limit { most: 32 << 10, what: "bytes of arguments to one kernel" };
