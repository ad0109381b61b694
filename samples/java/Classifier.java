import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.oarlock.ElementType;
import org.oarlock.Image;
import org.oarlock.ImageOptions;
import org.oarlock.Model;
import org.oarlock.Tensor;

/** What a phone app keeps between camera frames. It uses nothing that Android lacks. */
public final class Classifier implements AutoCloseable {
  /** A class, and how likely it is. */
  public static final class Guess {
    public final int index;
    public final float probability;

    Guess(int index, float probability) {
      this.index = index;
      this.probability = probability;
    }
  }

  private final ImageOptions options =
      new ImageOptions().fit(ImageOptions.Fit.COVER).filter(ImageOptions.Filter.ANTIALIAS).scale(1 / 255f);
  private final Model model;
  private final Tensor[] inputs;
  private final Tensor[] outputs = new Tensor[1]; // The first run makes it, and later ones write into it.

  /** {@code modelFile} would come from the app's assets. */
  public Classifier(byte[] modelFile) {
    model = Model.load(modelFile);
    long[] shape = model.inputs().get(0).shape();
    shape[0] = 1;
    inputs = new Tensor[] {Tensor.allocate(ElementType.FLOAT32, shape)};
  }

  /** The five likeliest classes of a frame, such as CameraX gives with OUTPUT_IMAGE_FORMAT_RGBA_8888. */
  public List<Guess> classify(ByteBuffer rgba, int width, int height, int rowStride) {
    inputs[0].setImage(0, Image.of(rgba, Image.Format.RGBA, width, height, rowStride), options);
    model.runInto(inputs, outputs);
    List<Guess> guesses = new ArrayList<>();
    for (float probability : outputs[0].toFloatArray()) guesses.add(new Guess(guesses.size(), probability));
    Collections.sort(guesses, (a, b) -> Float.compare(b.probability, a.probability));
    return guesses.subList(0, Math.min(5, guesses.size()));
  }

  @Override
  public void close() {
    model.close();
    inputs[0].close();
    if (outputs[0] != null) outputs[0].close();
  }
}
