//! Results as rows of CSV.

use gannet_core::network::{Alert, timestamp};
use gannet_core::{Cell, Group, Names, Row};

use super::{CsvWriter, describe_reasons, purchases};

/// One heading for every kind of row, as one scan can give them all. New columns go last.
pub const HEADING: &str = "url,host,judged,score,verdict,class,list,reasons,error,file,line,bought,cost,\
    unresolved,id,severity,model,kind,time,user,client,sender,message_id,subject,shown,src,dst,start,end,flows\n";

impl CsvWriter {
    fn texts<const N: usize>(&mut self, texts: [Option<&str>; N]) {
        texts.into_iter().for_each(|text| self.cell(Cell::Text(text.unwrap_or_default())));
    }

    fn number(&mut self, number: Option<f64>) {
        self.cell(Cell::Number(number.unwrap_or(f64::NAN)));
    }

    /// All but the columns of network alerts.
    fn shared_cells(&mut self, row: &Row, kind: Option<&str>) {
        self.texts([row.url.as_deref(), row.host.as_deref(), row.judged.as_deref()]);
        self.number(row.score);
        let reasons = describe_reasons(row.evidence());
        self.texts([
            Some(row.verdict.name()),
            row.class,
            row.list,
            Some(&reasons),
            row.error.as_deref(),
            row.file,
        ]);
        self.number(row.line.map(|line| line as f64));
        self.texts([Some(&purchases(row).collect::<Vec<_>>().join("; "))]);
        self.cell(Cell::Feature(row.cost.unwrap_or(f32::NAN)));
        self.texts([row.unresolved.then_some("true")]);
        self.texts(
            row.finding
                .as_ref()
                .map_or([None; 3], |found| [&found.id, found.severity.name(), found.model].map(Some)),
        );
        let Some(context) = &row.context else {
            return self.texts([kind, None, None, None, None, None, None, None]);
        };
        self.texts([
            kind,
            context.time.map(|time| time.to_string()).as_deref(),
            context.user.as_deref(),
            context.client.as_deref(),
            context.sender.as_deref(),
            context.message_id.as_deref(),
            row.message().and_then(|message| message.subject.as_deref()),
            context.shown.as_deref(),
        ]);
    }

    pub(super) fn row(&mut self, row: &Row) {
        self.shared_cells(row, row.message().map(|_| "message"));
        self.texts([None; 5]);
        self.end_row();
    }

    pub(super) fn alert(&mut self, alert: &Alert, row: &Row) {
        self.shared_cells(row, Some(alert.kind.name()));
        let ends = [alert.src, alert.dst].map(|address| address.to_string());
        let times = [alert.start, alert.end].map(|time| timestamp(time).to_string());
        ends.iter().chain(&times).for_each(|text| self.cell(Cell::Text(text)));
        self.number(Some(alert.flows as f64));
        self.end_row();
    }

    pub(super) fn groups(&mut self, groups: &[Group]) {
        let Some(first) = groups.first() else { return };
        let heading = "verdict,severity,score,count,findings,first_seen,last_seen,users,user_count,clients,client_count,example,reasons";
        [first.field.name()]
            .into_iter()
            .chain(heading.split(','))
            .for_each(|name| self.cell(Cell::Text(name)));
        self.end_row();
        for group in groups {
            self.texts([
                group.key.as_deref(),
                Some(group.verdict().name()),
                group.severity.map(|severity| severity.name()),
            ]);
            [group.score, group.count as f64, group.findings as f64]
                .into_iter()
                .for_each(|number| self.number(Some(number)));
            let [first, last] =
                [group.first_seen, group.last_seen].map(|time| time.map(|time| time.to_string()));
            self.texts([first.as_deref(), last.as_deref()]);
            for names @ Names { first, .. } in [&group.users, &group.clients] {
                self.texts([Some(&first.iter().map(String::as_str).collect::<Vec<_>>().join("; "))]);
                self.number(Some(names.count() as f64));
            }
            self.texts([group.example.as_deref(), Some(&describe_reasons(&group.reasons))]);
            self.end_row();
        }
    }
}
