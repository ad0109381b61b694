import java.awt.image.BufferedImage;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Paths;
import javax.imageio.ImageIO;

/** Stands in for the phone: {@code java Desktop digits.merged PICTURE}. */
public final class Desktop {
  public static void main(String[] args) throws IOException {
    BufferedImage picture = ImageIO.read(new File(args[1]));
    int width = picture.getWidth();
    int height = picture.getHeight();
    ByteBuffer rgba = ByteBuffer.allocateDirect(4 * width * height);
    for (int argb : picture.getRGB(0, 0, width, height, null, 0, width)) rgba.putInt(Integer.rotateLeft(argb, 8));
    rgba.rewind();

    try (Classifier classifier = new Classifier(Files.readAllBytes(Paths.get(args[0])))) {
      for (Classifier.Guess guess : classifier.classify(rgba, width, height, 4 * width)) {
        System.out.printf("%d  %.3f%n", guess.index, guess.probability);
      }
    }
  }
}
