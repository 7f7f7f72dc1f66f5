//! What a device buffer can hold.

use bytemuck::Pod;

/// A type that a buffer can hold: any `Pod`, a device-scope type from [`lock`](crate::lock), or
/// an algorithm's result such as [`Optional`](crate::Optional).
///
/// The host never handles a lock itself, only its [`Value`](Self::Value), so safe code cannot
/// forge or copy one.
///
/// # Safety
/// Zeroed bytes are a valid `Self`, as is whatever a safe kernel can leave in one. Only this
/// crate implements it.
pub unsafe trait Element: Sized + 'static {
    /// What the host reads and writes: a `Pod` itself, the contents of a mutex, and so on.
    type Value: Copy;

    /// Whether `Value` is `Self`.
    #[doc(hidden)]
    const PLAIN: bool = false;

    /// # Safety
    /// The result may only be copied to the device.
    #[doc(hidden)]
    unsafe fn from_value(value: Self::Value) -> Self;

    #[doc(hidden)]
    fn into_value(self) -> Self::Value;
}

// SAFETY: any bytes are a valid `Pod`.
unsafe impl<T: Pod> Element for T {
    type Value = T;
    const PLAIN: bool = true;

    unsafe fn from_value(value: T) -> T {
        value
    }

    fn into_value(self) -> T {
        self
    }
}
