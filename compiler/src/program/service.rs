//! The runtime's own kernels, compiled with the project so that they need no front end.

use crate::Result;
use crate::front::Unit;
use crate::front::spirv::il;

pub fn unit() -> Result<Unit> {
    let spirv = il::decode(include_bytes!(concat!(env!("OUT_DIR"), "/service.spv")))?;
    Ok(Unit { spirv, uniform_work_groups: true, ..Unit::default() })
}
