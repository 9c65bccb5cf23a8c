//! A back end's own objects, while the engine holds them.

use std::any::Any;

pub(super) struct Native(Box<dyn Any + Send + Sync>);

impl Native {
    pub fn new(object: impl Any + Send + Sync) -> Self {
        Native(Box::new(object))
    }

    pub fn get<T: Any>(&self) -> &T {
        self.0.downcast_ref().expect(MIXED_UP)
    }
}

pub(super) const MIXED_UP: &str = "an object goes only to the back end that made it";
