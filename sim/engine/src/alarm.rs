//! Timers that can be cancelled, or set again for another time.

/// A place for one pending timer, which a process keeps. Setting it again cancels what it held.
///
/// See [`Context::set_alarm`](crate::Context::set_alarm). Dropping an alarm does not cancel it.
#[derive(Debug, Default)]
pub struct Alarm(Option<u32>);

/// One setting of an alarm.
#[derive(Clone, Copy)]
pub(crate) struct Setting {
    alarm: u32,
    number: u32,
}

/// The number of each alarm's latest setting. A cancelled timer stays in the queue, and is dropped when it is due.
#[derive(Default)]
pub(crate) struct AlarmTable(Vec<u32>);

impl AlarmTable {
    /// Makes the alarm's earlier settings void.
    #[inline]
    pub fn renew(&mut self, alarm: &mut Alarm) -> Setting {
        let alarm = *alarm.0.get_or_insert_with(|| {
            self.0.push(0);
            self.0.len() as u32 - 1
        });
        let number = &mut self.0[alarm as usize];
        *number = number.wrapping_add(1);
        Setting { alarm, number: *number }
    }

    #[inline]
    pub fn is_latest(&self, setting: Setting) -> bool {
        self.0[setting.alarm as usize] == setting.number
    }
}
