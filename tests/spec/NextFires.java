import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.text.ParseException;
import java.util.Date;
import java.util.TimeZone;
import org.quartz.CronExpression;

/** For each line "expression|zone|epoch seconds|count", prints that many next firings, or "invalid". */
public class NextFires {
    public static void main(String[] arguments) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            String[] parts = line.split("\\|");
            StringBuilder fires = new StringBuilder();
            try {
                CronExpression cron = new CronExpression(parts[0]);
                cron.setTimeZone(TimeZone.getTimeZone(parts[1]));
                Date time = new Date(Long.parseLong(parts[2]) * 1000);
                for (int left = Integer.parseInt(parts[3]); left > 0; left--) {
                    if ((time = cron.getNextValidTimeAfter(time)) == null) break;
                    fires.append(time.getTime() / 1000).append(' ');
                }
            } catch (ParseException error) {
                fires.append("invalid");
            }
            System.out.println(fires);
        }
    }
}
