import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.*;
import java.nio.ByteBuffer;
import java.util.*;
import java.util.stream.*;
import org.oarlock.*;

/** Answers the requests of tests/bindings/cases.py. */
public final class Driver {
  static final HexFormat HEX = HexFormat.of();

  static String[] split(String text, String separator) {
    return text.isEmpty() ? new String[0] : text.split(separator);
  }

  static int[] integers(String text) {
    return Arrays.stream(split(text, ",")).mapToInt(Integer::parseInt).toArray();
  }

  static Map<String, Tensor> decode(String text) {
    Map<String, Tensor> tensors = new LinkedHashMap<>();
    for (String item : split(text, ";")) {
      String[] parts = item.split("\\|", -1);
      long[] shape = Arrays.stream(integers(parts[2])).asLongStream().toArray();
      Tensor tensor = Tensor.allocate(ElementType.values()[Integer.parseInt(parts[1])], shape);
      tensor.buffer().put(HEX.parseHex(parts[3]));
      tensors.put(parts[0], tensor);
    }
    return tensors;
  }

  static String encode(String name, Tensor tensor) {
    byte[] bytes = new byte[tensor.buffer().remaining()];
    tensor.buffer().get(bytes);
    String axes = Arrays.stream(tensor.shape()).mapToObj(Long::toString).collect(Collectors.joining(","));
    return name + "|" + tensor.type().ordinal() + "|" + axes + "|" + HEX.formatHex(bytes) + ";";
  }

  static Model load(String[] fields) {
    ModelLoader loader = Model.loader().device(fields[3]).outputs(split(fields[4], ";"));
    if (fields[0].equals("path")) return loader.weights(fields[2].isEmpty() ? null : fields[2]).load(fields[1]);
    if (fields[0].equals("merge")) {
      Model.merge(fields[1], null, fields[2]);
      return loader.load(fields[2]);
    }
    for (String item : split(fields[2], ";")) {
      String[] parts = item.split("\\|");
      byte[] bytes = HEX.parseHex(parts[1]);
      loader.file(parts[0], ByteBuffer.allocateDirect(bytes.length + 1).put((byte) 0).put(bytes).position(1));
    }
    return loader.load(HEX.parseHex(fields[1]));
  }

  static String run(String[] fields) {
    try (Model model = load(fields); Outputs outputs = model.run(decode(fields[5]))) {
      return model.outputs()
          .stream()
          .map(info -> encode(info.name(), outputs.get(info.name())))
          .collect(Collectors.joining());
    }
  }

  static String convertImage(String[] fields) {
    int[] p = integers(fields[2]);
    int[] s = integers(fields[3]);
    float[][] values = new float[3][3];
    for (int i = 0; i < 9; i++) values[i / 3][i % 3] = Float.parseFloat(fields[4].split(",")[i]);
    ImageOptions options = new ImageOptions()
                               .crop(s[0], s[1], s[2], s[3])
                               .fit(ImageOptions.Fit.values()[s[4]])
                               .filter(ImageOptions.Filter.values()[s[5]])
                               .layout(ImageOptions.Layout.values()[s[6]])
                               .channelOrder(ImageOptions.ChannelOrder.values()[s[7]])
                               .mean(values[0])
                               .scale(values[1])
                               .pad(values[2]);
    Image image = Image.of(ByteBuffer.wrap(HEX.parseHex(fields[1])), Image.Format.values()[p[0]], p[1], p[2], p[3]);
    Tensor batch = decode(fields[5]).get("batch");
    ImageMapping mapping = batch.setImage(p[4], image, options);
    float[] numbers = {mapping.scaleX, mapping.scaleY, mapping.offsetX, mapping.offsetY};
    return encode("batch", batch) + encode("mapping", Tensor.of(numbers, 4));
  }

  public static void main(String[] args) throws IOException {
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    PrintStream output = new PrintStream(System.out, true, UTF_8);
    for (String line; (line = input.readLine()) != null;) {
      String[] fields = line.split("\t", -1);
      try {
        output.println("ok\t" + (fields[0].equals("image") ? convertImage(fields) : run(fields)));
      } catch (OarlockException error) {
        String code = Arrays.stream(error.code().name().split("_"))
                          .map(word -> word.charAt(0) + word.substring(1).toLowerCase(Locale.ROOT))
                          .collect(Collectors.joining());
        output.println("error\t" + code + "\t" + HEX.formatHex(error.getMessage().getBytes(UTF_8)));
      }
    }
  }
}
