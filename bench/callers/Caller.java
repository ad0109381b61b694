import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.oarlock.ElementType;
import org.oarlock.Image;
import org.oarlock.ImageOptions;
import org.oarlock.Model;
import org.oarlock.Outputs;
import org.oarlock.Tensor;

/** See caller.h. */
public final class Caller {
  public static void main(String[] args) throws IOException {
    int width = Integer.parseInt(args[1]);
    int pictureWidth = Integer.parseInt(args[2]);
    int side = Integer.parseInt(args[3]);
    Model model = Model.loader().threads(1).load(args[0]);
    float[] array = new float[width];
    Arrays.fill(array, 1);
    byte[] pixels = new byte[3 * pictureWidth * (pictureWidth * 3 / 4)];
    Arrays.fill(pixels, (byte) 1);
    Tensor[] inputs = {Tensor.of(array, 1, width)};
    Tensor[] kept = new Tensor[1];
    Tensor batch = Tensor.allocate(ElementType.FLOAT32, 1, 3, side, side);
    Image image = Image.of(pixels, Image.Format.RGB, pictureWidth, pictureWidth * 3 / 4);
    ImageOptions options = new ImageOptions();

    Map<String, Runnable> features = new HashMap<>();
    features.put("same", () -> model.runInto(inputs, kept));
    features.put("new", () -> model.run(inputs).close());
    features.put("arrays", () -> {
      try (Tensor x = Tensor.of(array, 1, width); Outputs outputs = model.run(x)) {
        outputs.get(0).toFloatArray();
      }
    });
    features.put("load", () -> Model.loader().threads(1).load(args[0]).close());
    features.put("picture", () -> batch.setImage(0, image, options));

    BufferedReader lines = new BufferedReader(new InputStreamReader(System.in));
    for (String line = lines.readLine(); line != null; line = lines.readLine()) {
      Runnable feature = features.get(line.split(" ")[0]);
      int runs = Integer.parseInt(line.split(" ")[1]);
      long start = System.nanoTime();
      for (int i = 0; i < runs; i++) feature.run();
      System.out.println((System.nanoTime() - start) / runs);
    }
  }
}
