import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.Locale;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.DataFrameReader;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * The table of events of README.md, in each format.
 *
 * <p>"write FORMAT FOLDER ROWS" generates it. "read FORMAT FOLDER OUTPUT REPEAT" does what
 * examples/events.cpp does, and prints "job WALL_SECONDS CPU_SECONDS" per repeat.
 */
public final class SparkReaders {
  private static final String SCHEMA =
      "id long, user string, day date, quantity int, price double, token string, note string";
  private static final int FILES = 8;

  public static void main(String[] args) throws Exception {
    try (SparkSession spark =
        SparkSession.builder().config("spark.sql.datetime.java8API.enabled", true).getOrCreate()) {
      if (args[0].equals("write")) {
        write(spark, args[1], args[2], Long.parseLong(args[3]));
        return;
      }
      for (int i = 0; i < Integer.parseInt(args[4]); i++) {
        double cpu = SparkPeer.cpuSeconds();
        long start = System.nanoTime();
        long total = weights(spark.read(), args[1], args[2]).fold(0L, Long::sum);
        double wall = (System.nanoTime() - start) / 1e9;
        System.out.printf(Locale.ROOT, "job %.3f %.3f%n", wall, SparkPeer.cpuSeconds() - cpu);
        Files.writeString(Files.createDirectories(Path.of(args[3])).resolve("part-0"), total + "\n");
      }
    }
  }

  private static void write(SparkSession spark, String format, String folder, long rows) {
    spark
        .range(0, rows, 1, FILES)
        .selectExpr(
            "id",
            "concat('user-', pmod(hash(id, 1), 1000000)) as user",
            "date_add(date'2020-01-01', pmod(hash(id, 2), 2000)) as day",
            "pmod(hash(id, 3), 100) as quantity",
            "pmod(hash(id, 4), 1000000) / 100d as price",
            "md5(string(id)) as token",
            "if(id % 4 = 0, null, concat('gift, wrapped for ', pmod(hash(id, 5), 5000))) as note")
        .write()
        .mode("overwrite")
        .option("header", true)
        .option("compression", switch (format) {
          case "text" -> "gzip";
          case "parquet" -> "snappy";
          default -> "none";
        })
        .format(format.equals("text") ? "csv" : format)
        .save(folder);
  }

  private static JavaRDD<Long> weights(DataFrameReader reader, String format, String folder) {
    if (format.equals("text")) {
      return reader.textFile(folder).javaRDD().map(line -> (long) line.length());
    }
    reader.schema(SCHEMA).option("header", true).format(format);
    return reader.load(folder).javaRDD().map(SparkReaders::weight);
  }

  private static long weight(Row row) {
    return row.getLong(0)
        + row.getString(1).length()
        + row.<LocalDate>getAs(2).toEpochDay()
        + row.getInt(3)
        + Math.round(row.getDouble(4) * 100)
        + row.getString(5).length()
        + (row.isNullAt(6) ? 0 : row.getString(6).length());
  }
}
