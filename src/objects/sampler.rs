//! Samplers, which are only values: kernels are specialised for them.

use std::sync::Arc;

use pyroclast_compiler::image::sampler_mode;

use crate::cl::*;
use crate::objects::context::Context;
use crate::objects::header::{Header, ObjectKind};
use crate::objects::memory::image;
use crate::{Result, ensure};

#[repr(C)]
pub struct Sampler {
    pub header: Header,
    pub context: Arc<Context>,
    pub normalised: bool,
    pub addressing: cl_addressing_mode,
    pub filter: cl_filter_mode,
    /// As the application gave them.
    pub properties: Vec<cl_ulong>,
}

impl Sampler {
    /// The settings are as wide as a property, so that no bit of one goes unchecked.
    pub fn new(context: Arc<Context>, settings: [cl_ulong; 3], properties: Vec<cl_ulong>) -> Result<Arc<Self>> {
        image::check_offered(&context)?;
        let [normalised, addressing, filter] = settings.map(|value| cl_uint::try_from(value).unwrap_or(cl_uint::MAX));
        ensure!(normalised <= CL_TRUE, CL_INVALID_VALUE, "{normalised} is neither CL_TRUE nor CL_FALSE");
        let is_addressing = (CL_ADDRESS_NONE..=CL_ADDRESS_MIRRORED_REPEAT).contains(&addressing);
        ensure!(is_addressing, CL_INVALID_VALUE, "{addressing:#x} is no addressing mode");
        ensure!(
            matches!(filter, CL_FILTER_NEAREST | CL_FILTER_LINEAR),
            CL_INVALID_VALUE,
            "{filter:#x} is no filter mode"
        );
        let (header, normalised) = (Header::new(ObjectKind::Sampler), normalised == CL_TRUE);
        Ok(Arc::new(Sampler { header, context, normalised, addressing, filter, properties }))
    }

    pub(crate) fn mode(&self) -> u32 {
        sampler_mode(self.normalised, self.addressing - CL_ADDRESS_NONE, self.filter == CL_FILTER_LINEAR)
    }
}
