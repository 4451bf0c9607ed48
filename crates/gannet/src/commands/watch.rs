use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Args;
use gannet_core::network::{Input, Interface};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::models::ModelFiles;
use crate::output::{Format, Printer};
use crate::status::note;

/// The least time between two notes of dropped packets.
const DROPS_EVERY: Duration = Duration::from_secs(10);

#[derive(Args)]
#[command(
    after_help = "It listens until it is interrupted, and sends nothing. It needs root or CAP_NET_RAW.\n\
    Exits with 0 if nothing is found, 1 for a finding, and 2 for an error."
)]
pub struct Watch {
    /// A network interface, or `any`
    interface: String,
    /// How to print [default: table on a terminal, else jsonl]
    #[arg(long, value_name = "NAME")]
    format: Option<Format>,
    /// Also print the windows and names that are benign
    #[arg(long)]
    all: bool,
    /// Give all the reasons
    #[arg(long)]
    explain: bool,
    /// Stop after this long
    #[arg(long, value_name = "SECONDS")]
    duration: Option<u64>,
    #[command(flatten)]
    models: ModelFiles,
}

impl Watch {
    pub fn run(self) -> Result<ExitCode> {
        let stop = Arc::new(AtomicBool::new(false));
        // The kernel queues packets while the models load.
        let interface = Interface::open(&self.interface, stop.clone())?;
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_conditional_default(signal, stop.clone())?;
            signal_hook::flag::register(signal, stop.clone())?;
        }
        if let Some(seconds) = self.duration {
            std::thread::spawn(move || {
                std::thread::sleep(Duration::from_secs(seconds));
                stop.store(true, Ordering::Relaxed);
            });
        }
        let (models, printer) = (self.models.load()?, Printer::new(self.format));
        let (mut dropped, mut noted) = (0, None::<Instant>);
        let monitor = models.monitor(self.all, self.explain, true)?.on_drops(move |more| {
            dropped += more;
            if noted.is_none_or(|noted| noted.elapsed() >= DROPS_EVERY) {
                note(&format!("{dropped} packets have been dropped so far"));
                noted = Some(Instant::now());
            }
        });
        note(&format!("listening on {}", self.interface));
        let tally =
            monitor.watch(Input::Interface(interface), |alert| printer.print_alert(&alert, &models))?;
        tally.warnings().iter().for_each(|warning| note(warning));
        note(&format!("{tally}, {} dropped", tally.counts.dropped));
        Ok(ExitCode::from(u8::from(tally.alerts > 0)))
    }
}
