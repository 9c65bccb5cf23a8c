//! Putting an entry point where Khronos's headers declare a function.
//!
//! Entry points take this module's siblings in place of C's pointers, so their types differ from the declared ones. It
//! is checked at compile time that C calls both alike. OpenCL passes only integers and pointers, so sizes decide that.

use std::ffi::c_void;

use pyroclast::cl::cl_int;

use super::{Out, call, create};

/// Has the declared type of a function. Its value does not matter.
pub struct Slot<D>(pub D);

impl<D: Copy> Slot<D> {
    pub const fn fill<Parameters, Returned>(self, function: D::Ours) -> D
    where
        D: Declared<Parameters, Returned>,
    {
        const { assert!(D::IS_ALIKE, "an entry point's signature differs from the declared one") };
        // SAFETY: both are pointers to functions that C calls alike.
        unsafe { Pun { ours: function }.declared }
    }

    /// A function that always fails.
    pub const fn refuse<Why>(self) -> D
    where
        D: Refusable<Why>,
    {
        D::REFUSAL
    }
}

union Pun<O: Copy, D: Copy> {
    ours: O,
    declared: D,
}

pub trait Declared<Parameters, Returned> {
    /// A function with as many parameters.
    type Ours: Copy;
    const IS_ALIKE: bool;
}

pub trait Refusable<Why> {
    const REFUSAL: Self;
}

/// Why a family of functions always fails.
pub trait Reason {
    const CALLER: &str;
    fn error() -> pyroclast::Error;
}

/// What a function returns, and so whether its last parameter is the place for its status.
pub trait Outcome<Last> {
    fn refuse<Why: Reason>(last: Last) -> Self;
}

impl<Last> Outcome<Last> for cl_int {
    fn refuse<Why: Reason>(_: Last) -> Self {
        call(Why::CALLER, || Err(Why::error()))
    }
}

impl Outcome<*mut cl_int> for *mut c_void {
    fn refuse<Why: Reason>(status: *mut cl_int) -> Self {
        create(Why::CALLER, Out(status), || Err(Why::error()))
    }
}

/// For functions of every number of parameters up to that of the list, which pairs the declared types with ours.
macro_rules! signatures {
    () => {
        signatures!(@declared);
    };
    (($last:ident, $ours_last:ident) $(($declared:ident, $ours:ident))*) => {
        signatures!(@declared $(($declared, $ours))* ($last, $ours_last));
        signatures!($(($declared, $ours))*);

        impl<$($declared,)* $last, R: Outcome<$last>, Why: Reason> Refusable<Why>
            for Option<unsafe extern "C" fn($($declared,)* $last) -> R>
        {
            const REFUSAL: Self = {
                extern "C" fn refuse<$($declared,)* $last, R: Outcome<$last>, Why: Reason>(
                    $(_: $declared,)* last: $last,
                ) -> R {
                    R::refuse::<Why>(last)
                }
                Some(refuse::<$($declared,)* $last, R, Why>)
            };
        }
    };
    (@declared $(($declared:ident, $ours:ident))*) => {
        impl<$($declared, $ours,)* R, S> Declared<($($ours,)*), S> for Option<unsafe extern "C" fn($($declared),*) -> R> {
            type Ours = extern "C" fn($($ours),*) -> S;
            const IS_ALIKE: bool = size_of::<R>() == size_of::<S>() $(&& size_of::<$declared>() == size_of::<$ours>())*;
        }
    };
}

signatures! {
    (D1, O1) (D2, O2) (D3, O3) (D4, O4) (D5, O5) (D6, O6) (D7, O7) (D8, O8) (D9, O9) (D10, O10) (D11, O11) (D12, O12)
    (D13, O13) (D14, O14) (D15, O15) (D16, O16)
}
