//! Packets from a network interface, on Linux. Nothing is ever sent.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use gannet_io::{Error, Result};

use crate::packets::Meter;
use crate::stream::Outlet;

/// An interface that is being listened to.
pub struct Interface {
    name: String,
    #[cfg(target_os = "linux")]
    socket: socket2::Socket,
    stop: Arc<AtomicBool>,
}

#[cfg(not(target_os = "linux"))]
impl Interface {
    /// Fails: listening needs Linux.
    pub fn open(name: &str, _stop: Arc<AtomicBool>) -> Result<Self> {
        Err(Error::new(name, "listening needs Linux; pipe `tcpdump -U -w -` into `gannet scan --follow -`"))
    }

    pub(crate) fn read(self, _: &mut Meter, _: &Outlet) -> Result<()> {
        Ok(())
    }
}

#[cfg(target_os = "linux")]
mod socket;

#[cfg(target_os = "linux")]
impl Interface {
    /// Listens to the interface `name` in promiscuous mode, or to `any`, until `stop` is set.
    pub fn open(name: &str, stop: Arc<AtomicBool>) -> Result<Self> {
        let socket = socket::open(name).map_err(|cause| match cause.raw_os_error() {
            Some(libc::EPERM | libc::EACCES) => {
                Error::new(name, "listening needs root or the capability CAP_NET_RAW")
            }
            Some(libc::ENODEV) => Error::new(name, "there is no such interface"),
            _ => Error::new(name, cause),
        })?;
        Ok(Self { name: name.to_owned(), socket, stop })
    }

    pub(crate) fn read(self, meter: &mut Meter, outlet: &Outlet) -> Result<()> {
        use std::io::ErrorKind::{Interrupted, WouldBlock};
        use std::sync::atomic::Ordering::Relaxed;
        use std::time::{Duration, Instant, SystemTime};

        let clock = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as crate::Time;
        let failed = |cause| Error::new(&self.name, cause);
        let (mut inbox, mut delivered, mut stopped) = (socket::Inbox::new(), Instant::now(), None);
        loop {
            let is_drained = match inbox.receive(&self.socket) {
                Ok(()) => false,
                Err(cause) if cause.kind() == Interrupted => continue,
                Err(cause) if cause.kind() == WouldBlock => true,
                Err(cause) => {
                    meter.counts.faults.push(failed(cause).to_string());
                    break;
                }
            };
            let now = clock();
            meter.set_clock(now);
            for (time, frame, missing) in inbox.frames() {
                meter.frame(time.unwrap_or(now), crate::packets::Link::Cooked, frame, missing);
            }
            if meter.is_backed_up() || delivered.elapsed() >= socket::PATIENCE {
                let dropped = socket::drops(&self.socket).map_err(failed)?;
                meter.note_drops(dropped.into());
                delivered = Instant::now();
                if !meter.deliver(outlet) {
                    break;
                }
            }
            // What has already arrived is read first, for a second at most.
            if self.stop.load(Relaxed)
                && (is_drained || stopped.get_or_insert_with(Instant::now).elapsed() > Duration::from_secs(1))
            {
                break;
            }
        }
        meter.note_drops(socket::drops(&self.socket).map_err(failed)?.into());
        if meter.counts.malformed > 0 {
            meter.counts.faults.push(format!("{}: {} malformed packets", self.name, meter.counts.malformed));
        }
        Ok(())
    }
}
