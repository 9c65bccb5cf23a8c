//! Every built-in function: its names, its parameters, and what writes its code.
//!
//! Braces give alternatives, as in a shell. In a list of parameters, the first `T` or `*T` sets the generic type:
//!
//! | Word | Type |
//! |---|---|
//! | `T`, `S` | The generic type, and one lane of it |
//! | `I` | Integers, as many as `T` has lanes |
//! | `i`, `ints`, `floats` | One integer or enumerator; any number of integers; any number of floats |
//! | `*T`, `*I`, `*half`, `*` | A pointer to that, or to anything |
//! | `image`, `sampler`, `event`, `queue`, `device_event`, `reservation` | OpenCL's types |

use super::mangling::Class::{self, Float, Signed, Unsigned};
use super::{Expand, atomic, box_copy, convert, enqueue, group, image, math, matrix, memory, pipe, work_item};

/// The names, the classes that the generic type may have, the parameters, and the code.
pub type Row = (&'static str, &'static [Class], &'static str, Expand);

const FLOATS: &[Class] = &[Float];
const INTEGERS: &[Class] = &[Signed, Unsigned];
const ANY: &[Class] = &[Signed, Unsigned, Float];

pub const ROWS: &[Row] = &[
    // Work-items
    ("get_{work_dim,global_linear_id,local_linear_id}", ANY, "", work_item::whole),
    (
        "get_{{global,local,enqueued_local}_size,{global,local,group}_id,num_groups,global_offset}",
        ANY,
        "i",
        work_item::along,
    ),
    ("get_{{,max_}sub_group_size,{,enqueued_}num_sub_groups}", ANY, "", work_item::whole),
    ("get_sub_group_{id,local_id,{eq,ge,gt,le,lt}_mask}", ANY, "", work_item::whole),
    ("clock_read{,_hilo}_{device,work_group,sub_group}", ANY, "", work_item::clock),
    // Floats
    ("{,a}{cos,sin,tan}{,h,pi}", FLOATS, "T", math::plain),
    (
        "{{half,native}_{cos,sin,tan},{,half_,native_}{exp,exp2,exp10,log,log2,log10,rsqrt,sqrt}}",
        FLOATS,
        "T",
        math::plain,
    ),
    ("{cbrt,ceil,erf,erfc,expm1,fabs,floor,ilogb,lgamma,log1p,logb,rint,round,tgamma,trunc}", FLOATS, "T", math::plain),
    ("{degrees,radians,sign,{half,native}_recip,{,fast_}{length,normalize}}", FLOATS, "T", math::plain),
    ("{atan2,atan2pi,copysign,fdim,fmod,hypot,maxmag,minmag,nextafter,pow,powr,remainder}", FLOATS, "T T", math::plain),
    ("{{half,native}_{divide,powr},cross,{,fast_}distance}", FLOATS, "T T", math::plain),
    ("{fma,mad}", FLOATS, "T T T", math::plain),
    ("{fmax,fmin}", FLOATS, "T {T,S}", math::plain),
    ("{ldexp,pown,rootn}", FLOATS, "T {I,i}", math::plain),
    ("mix", FLOATS, "T T {T,S}", math::plain),
    ("step", FLOATS, "{T,S} T", math::plain),
    ("smoothstep", FLOATS, "{T T,S S} T", math::plain),
    ("nan", &[Unsigned], "T", math::plain),
    ("{fract,modf,sincos}", FLOATS, "T *T", math::with_second_result),
    ("{frexp,lgamma_r}", FLOATS, "T *I", math::with_second_result),
    ("remquo", FLOATS, "T T *I", math::with_second_result),
    ("dot", FLOATS, "T T", math::dot),
    // Integers
    ("{clz,ctz,popcount}", INTEGERS, "T", math::plain),
    ("rotate", INTEGERS, "T T", math::plain),
    ("abs", INTEGERS, "T", math::by_class),
    ("{abs_diff,add_sat,hadd,rhadd,mul_hi,mul24,sub_sat}", INTEGERS, "T T", math::by_class),
    ("{mad_hi,mad_sat,mad24}", INTEGERS, "T T T", math::by_class),
    ("upsample", INTEGERS, "T I", math::by_class),
    ("{max,min}", ANY, "T {T,S}", math::by_class),
    ("clamp", ANY, "T {T T,S S}", math::by_class),
    ("bit_reverse", INTEGERS, "T", math::bits),
    ("bitfield_extract_{signed,unsigned}", INTEGERS, "T i i", math::bits),
    ("bitfield_insert", INTEGERS, "T T i i", math::bits),
    ("dot{,_4x8packed_{uu_uint,ss_int,us_int,su_int}}", INTEGERS, "T I", math::integer_dot),
    ("dot_acc_sat{,_4x8packed_{uu_uint,ss_int,us_int,su_int}}", INTEGERS, "T I i", math::integer_dot),
    // Relations and choices
    ("is{equal,notequal,greater,greaterequal,less,lessequal,lessgreater,ordered,unordered}", FLOATS, "T T", math::test),
    ("{isfinite,isinf,isnan,isnormal,signbit}", FLOATS, "T", math::test),
    ("{any,all}", &[Signed], "T", math::any_or_all),
    ("bitselect", ANY, "T T T", math::plain),
    ("select", ANY, "T T I", math::plain),
    ("shuffle", ANY, "T ints", math::as_given),
    ("shuffle2", ANY, "T T ints", math::as_given),
    (
        "convert_{{,u}{char,short,int,long}{,2,3,4,8,16}{,_sat},{half,float,double}{,2,3,4,8,16}}{,_rt{e,z,p,n}}",
        ANY,
        "T",
        convert::convert,
    ),
    // Memory
    ("vload{2,3,4,8,16}", ANY, "i *T", memory::load),
    ("vload{,a}_half{,2,3,4,8,16}", ANY, "i *half", memory::load),
    ("vstore{2,3,4,8,16}", ANY, "T i *", memory::store),
    ("vstore{,a}_half{,2,3,4,8,16}{,_rt{e,z,p,n}}", FLOATS, "T i *half", memory::store),
    ("async_work_group_copy", ANY, "*T *T i event", memory::copy),
    ("async_work_group_strided_copy", ANY, "*T *T i i event", memory::copy),
    ("async_work_group_copy_2D2D", ANY, "* i * i i i i i i event", box_copy::copy),
    ("async_work_group_copy_3D3D", ANY, "* i * i i i i i i i i i event", box_copy::copy),
    ("async_work_group_copy_fence", ANY, "i", atomic::barrier),
    ("wait_group_events", ANY, "i *", memory::wait),
    ("prefetch", ANY, "*T i", memory::prefetch),
    ("get_fence", ANY, "*", memory::fence_of),
    // Barriers and atomics
    ("barrier", ANY, "i", atomic::barrier),
    ("{work,sub}_group_barrier", ANY, "i{, i}", atomic::barrier),
    ("{,read_,write_}mem_fence", ANY, "i", atomic::fence),
    ("atomic_work_item_fence", ANY, "i i i", atomic::fence),
    ("atom{,ic}_{inc,dec}", INTEGERS, "*T", atomic::old),
    ("atom{,ic}_{add,sub,min,max,and,or,xor}", INTEGERS, "*T T", atomic::old),
    ("atom{,ic}_xchg", ANY, "*T T", atomic::old),
    ("atom{,ic}_cmpxchg", INTEGERS, "*T T T", atomic::old),
    ("atomic_init", ANY, "*T T", atomic::initialise),
    ("atomic_{load,flag_test_and_set,flag_clear}", ANY, "*T", atomic::new),
    ("atomic_{load,flag_test_and_set,flag_clear}_explicit", ANY, "*T i{, i}", atomic::new),
    ("atomic_{store,exchange,fetch_{add,sub,min,max,and,or,xor}}", ANY, "*T {T,i}", atomic::new),
    ("atomic_{store,exchange,fetch_{add,sub,min,max,and,or,xor}}_explicit", ANY, "*T {T,i} i{, i}", atomic::new),
    ("atomic_compare_exchange_{strong,weak}", ANY, "*T *T T", atomic::compare_exchange),
    ("atomic_compare_exchange_{strong,weak}_explicit", ANY, "*T *T T i i{, i}", atomic::compare_exchange),
    // Images
    ("read_image{f,h,i,ui}", ANY, "image {ints,sampler {ints,floats}}", image::read),
    ("write_image{f,h,i,ui}", ANY, "image ints T", image::write),
    ("get_image_{width,height,depth,dim,array_size}", ANY, "image", image::size),
    ("get_image_{channel_data_type,channel_order,num_samples,num_mip_levels}", ANY, "image", image::property),
    // Pipes and device queues
    ("is_valid_reserve_id", ANY, "reservation", pipe::is_valid),
    ("ndrange_1D", ANY, "i{, i, i i}", enqueue::range),
    ("ndrange_{2,3}D", ANY, "*{, *, * *}", enqueue::range),
    ("{get_default_queue,create_user_event}", ANY, "", enqueue::plain),
    ("enqueue_marker", ANY, "queue i * *", enqueue::marker),
    ("{retain,release,is_valid}_event", ANY, "device_event", enqueue::plain),
    ("set_user_event_status", ANY, "device_event i", enqueue::plain),
    ("capture_event_profiling_info", ANY, "device_event i *", enqueue::plain),
    // Cooperative matrices
    ("__coop_mat_length", ANY, "i", matrix::length),
    ("__coop_mat_spread", ANY, "* i", matrix::spread),
    ("__coop_mat_{load,store}", ANY, "* i * i i", matrix::transfer),
    ("__coop_mat_mul_add", ANY, "* i * i * i * i i", matrix::multiply),
    // Work-groups and sub-groups
    ("{work_group,sub_group{,_non_uniform}}_{all,any}", ANY, "i", group::vote),
    ("sub_group_non_uniform_all_equal", ANY, "T", group::vote),
    ("sub_group_elect", ANY, "", group::vote),
    ("work_group_broadcast", ANY, "T i{, i, i i}", group::broadcast),
    ("sub_group_broadcast", ANY, "T i", group::broadcast),
    ("{work_group,sub_group{,_non_uniform}}_{reduce,scan_{in,ex}clusive}_{add,mul,min,max}", ANY, "T", group::combine),
    (
        "{work_group,sub_group{,_non_uniform}}_{reduce,scan_{in,ex}clusive}_{,logical_}{and,or,xor}",
        INTEGERS,
        "T",
        group::combine,
    ),
    ("sub_group_clustered_reduce_{add,mul,min,max}", ANY, "T i", group::combine),
    ("sub_group_clustered_reduce_{,logical_}{and,or,xor}", INTEGERS, "T i", group::combine),
    ("sub_group_broadcast_first", ANY, "T", group::shuffle),
    ("sub_group_{non_uniform_broadcast,shuffle{,_xor,_up,_down},rotate}", ANY, "T i", group::shuffle),
    ("sub_group_clustered_rotate", ANY, "T i i", group::shuffle),
    (
        "sub_group_{ballot,inverse_ballot,ballot_{bit_count,{in,ex}clusive_scan,find_{lsb,msb}}}",
        INTEGERS,
        "T",
        group::ballot,
    ),
    ("sub_group_ballot_bit_extract", INTEGERS, "T i", group::ballot),
    ("intel_sub_group_shuffle{,_xor}", ANY, "T i", group::intel_shuffle),
    ("intel_sub_group_shuffle_{up,down}", ANY, "T T i", group::intel_shuffle),
    ("intel_sub_group_block_read{,_uc,_us,_ui,_ul}{,2,4,8,16}", INTEGERS, "{*T,image ints}", group::block_read),
    ("intel_sub_group_block_write{,_uc,_us,_ui,_ul}{,2,4,8,16}", INTEGERS, "{*,image ints} T", group::block_write),
];

/// The built-ins whose names are not mangled, with the least number of their arguments.
pub const UNMANGLED: &[(&str, usize, Expand)] = &[
    ("printf", 1, memory::printf),
    ("__to_global", 1, memory::to_space),
    ("__to_local", 1, memory::to_space),
    ("__to_private", 1, memory::to_space),
    ("__translate_sampler_initializer", 1, image::sampler),
    ("__read_pipe_2", 4, pipe::transfer),
    ("__read_pipe_4", 6, pipe::transfer),
    ("__reserve_read_pipe", 4, pipe::reserve_or_commit),
    ("__commit_read_pipe", 4, pipe::reserve_or_commit),
    ("__work_group_reserve_read_pipe", 4, pipe::reserve_or_commit),
    ("__work_group_commit_read_pipe", 4, pipe::reserve_or_commit),
    ("__sub_group_reserve_read_pipe", 4, pipe::reserve_or_commit),
    ("__sub_group_commit_read_pipe", 4, pipe::reserve_or_commit),
    ("__write_pipe_2", 4, pipe::transfer),
    ("__write_pipe_4", 6, pipe::transfer),
    ("__reserve_write_pipe", 4, pipe::reserve_or_commit),
    ("__commit_write_pipe", 4, pipe::reserve_or_commit),
    ("__work_group_reserve_write_pipe", 4, pipe::reserve_or_commit),
    ("__work_group_commit_write_pipe", 4, pipe::reserve_or_commit),
    ("__sub_group_reserve_write_pipe", 4, pipe::reserve_or_commit),
    ("__sub_group_commit_write_pipe", 4, pipe::reserve_or_commit),
    ("__get_pipe_num_packets_ro", 3, pipe::count),
    ("__get_pipe_num_packets_wo", 3, pipe::count),
    ("__get_pipe_max_packets_ro", 3, pipe::count),
    ("__get_pipe_max_packets_wo", 3, pipe::count),
];
