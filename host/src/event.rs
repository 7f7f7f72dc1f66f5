//! A point in a stream's work.

use std::sync::Arc;
use std::time::Duration;

use crate::backend::RawEvent;
use crate::status::Status;
use crate::{Device, Result, Stream};

/// The moment at which a stream finishes the work before a [`Stream::record`].
#[derive(Debug)]
pub struct Event {
    device: Device,
    raw: RawEvent,
    status: Arc<Status>,
}

impl Event {
    /// Only a timed event may reach the user; the others are cheaper.
    pub(crate) fn record(stream: &Stream, timed: bool) -> Result<Self> {
        let raw = stream.backend().record_event(stream.raw(), timed)?;
        Ok(Self { device: stream.device().clone(), raw, status: stream.status().clone() })
    }

    /// Waits for it to happen.
    pub fn synchronize(&self) -> Result<()> {
        self.device.backend().event_done(self.raw, true)?;
        self.status.take()
    }

    /// Whether it has happened.
    pub fn is_done(&self) -> Result<bool> {
        self.device.backend().event_done(self.raw, false)
    }

    /// Waits for both events, and gives the device's time from `earlier` to this one, or zero if
    /// they came the other way round.
    pub fn duration_since(&self, earlier: &Event) -> Result<Duration> {
        self.device.require_same(&earlier.device, "event")?;
        earlier.synchronize()?;
        self.synchronize()?;
        let seconds = self.device.backend().seconds_between(earlier.raw, self.raw)?;
        Ok(Duration::try_from_secs_f64(seconds).unwrap_or_default())
    }

    pub(crate) fn device(&self) -> &Device {
        &self.device
    }

    pub(crate) fn raw(&self) -> RawEvent {
        self.raw
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this was the only handle. The driver keeps the event for streams that wait on it.
        unsafe { self.device.backend().destroy_event(self.raw) }
    }
}
