//! Samplers.

use pyroclast::objects::sampler::Sampler;

use super::prelude::*;

pub extern "C" fn clCreateSampler(
    context: Handle<Context>,
    normalised: cl_bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
    status: Out<cl_int>,
) -> Handle<Sampler> {
    create("clCreateSampler", status, || {
        let settings = [normalised, addressing, filter].map(cl_ulong::from);
        Sampler::new(context.get()?.clone(), settings, Vec::new()).map(Handle::new)
    })
}

pub extern "C" fn clCreateSamplerWithProperties(
    context: Handle<Context>,
    properties: Properties<cl_ulong>,
    status: Out<cl_int>,
) -> Handle<Sampler> {
    create("clCreateSamplerWithProperties", status, || {
        let context = context.get()?;
        let names = [CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE];
        let mut settings = [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST].map(cl_ulong::from);
        let properties = properties.read(CL_INVALID_VALUE, |name, value| {
            let index = names.iter().position(|&known| cl_ulong::from(known) == name);
            settings
                [index.ok_or_else(|| error!(CL_INVALID_VALUE, "the sampler property {name:#x} is not supported"))?] =
                value;
            Ok(())
        })?;
        Sampler::new(context.clone(), settings, properties).map(Handle::new)
    })
}

pub extern "C" fn clRetainSampler(sampler: Handle<Sampler>) -> cl_int {
    count("clRetainSampler", || sampler.retain())
}

pub extern "C" fn clReleaseSampler(sampler: Handle<Sampler>) -> cl_int {
    count("clReleaseSampler", || sampler.release().map(drop))
}

pub extern "C" fn clGetSamplerInfo(
    sampler: Handle<Sampler>,
    name: cl_sampler_info,
    room: usize,
    value: Answers,
    size: Out<usize>,
) -> cl_int {
    call("clGetSamplerInfo", || {
        let sampler = sampler.get()?;
        let answer = match name {
            CL_SAMPLER_REFERENCE_COUNT => Answer::uint(sampler.reference_count()),
            CL_SAMPLER_CONTEXT => Answer::one(Handle::<Context>::of(&sampler.context)),
            CL_SAMPLER_NORMALIZED_COORDS => Answer::boolean(sampler.normalised),
            CL_SAMPLER_ADDRESSING_MODE => Answer::uint(sampler.addressing),
            CL_SAMPLER_FILTER_MODE => Answer::uint(sampler.filter),
            CL_SAMPLER_PROPERTIES => Answer::list(&sampler.properties),
            _ => return Err(unknown_query(name)),
        };
        value.give(room, size, answer)
    })
}
